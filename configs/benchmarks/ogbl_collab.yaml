# ogbl-collab's official split, with Hits@50.
tensorboard_agg: False
dataset:
  format: domains
  dir: datasets
  task: link_pred
domains:
  sources: none
  target: ogbl-collab
  split: published
  known: 0.92
  val: 0.04
adapt:
  metric: hits
  hits_k: 50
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
