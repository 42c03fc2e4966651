"""Where pictures come from: snapshot URLs, streams, files and folders."""
