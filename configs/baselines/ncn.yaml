# Neural Common Neighbor, trained on the target alone.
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
  type: ncn
  loss_fun: mdgram_link
