# The base of every shipped grid. Each method brings its own defaults.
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
domains:
  source_known: 0.2 # one meta-trained model then serves every domains.known
