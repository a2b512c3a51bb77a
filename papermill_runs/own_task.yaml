# The recorded runs of 40_your_own_task. Each point trains three seeds.
notebook: 40_your_own_task
grid:
  samplers: [[default], [inv_sqrt]]
  positions: [[coupled], [nope], [rope], [fire]]
