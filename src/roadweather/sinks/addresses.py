"""From a URL to its kind of target. Each kind's library is loaded only when it is needed."""

from roadweather.schema.errors import InputError
from roadweather.schema.secrets import is_url
from roadweather.sinks.target import Target


def webhook_option(url: str) -> Target:
    from roadweather.sinks.webhook import Webhook

    try:
        return Webhook(url.strip(), "webhook")
    except InputError as error:
        raise InputError(f"--webhook {error}") from None


def target_for(url: str, name: str) -> Target:
    if not is_url(url):
        raise InputError("is not a URL")
    if url.lower().startswith(("http://", "https://")):
        from roadweather.sinks.webhook import Webhook

        return Webhook(url, name)
    from roadweather.sinks.notifier import Notifier

    return Notifier(url, name)
