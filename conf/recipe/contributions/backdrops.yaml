# @package _global_
# Everything but the teacher.
defaults: [/recipe/contributions/teacher, _self_]

teacher: {name: null, weight: 0.0, features: 0.0}
