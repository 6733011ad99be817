# An untrained score. docs/baselines.md lists the names.
tensorboard_agg: False
dataset:
  format: domains
  dir: datasets
  task: link_pred
train:
  mode: meta
  eval_period: 5
  ckpt_period: 1
model:
  type: heuristic
  loss_fun: mdgram_link
heuristic:
  name: diffused_cosine
