# @package _global_
# Arms of sweep=contributions. This is the last; each earlier one lacks one thing more.
