# The largest true errors: a yardstick that needs every hidden label.
_target_: fewsim.samplers.ranking.TrueError
