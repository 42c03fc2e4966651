# @package _global_
# Everything but the teacher.
defaults: [teacher, _self_]

teacher: {name: null}
