# Deep Graph Infomax on the sources, then VGAE fine-tuning.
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
  type: dgi
  loss_fun: mdgram_link
gnn:
  layer_type: gcnconv
  dim_inner: 32
optim:
  base_lr: 0.005
  scheduler: none
  max_epoch: 30
