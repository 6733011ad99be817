# ogbl-ddi's official split, with Hits@20.
tensorboard_agg: False
dataset:
  format: domains
  dir: datasets
  task: link_pred
domains:
  sources: none
  target: ogbl-ddi
  split: published
  known: 0.8
adapt:
  metric: hits
  hits_k: 20
  max_updates: 2000
  period: 20
  patience: 200
train:
  mode: meta
  eval_period: 5
  ckpt_period: 1
model:
  type: mdgram
  loss_fun: mdgram_link
gnn:
  layer_type: gcnconv
  dim_inner: 32
  layers_post_mp: 1
optim:
  base_lr: 0.005
  scheduler: none
  max_epoch: 30
