# @package _global_
defaults: [synthetic_fog]
