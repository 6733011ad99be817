# A linear GAE, trained on the target alone.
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
  type: linear_gae
  loss_fun: mdgram_link
