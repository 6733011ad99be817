# GraphGym's own network, trained on the target alone.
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
  type: gnn
  loss_fun: mdgram_link
gnn:
  layer_type: gcnconv
  dim_inner: 128
  layers_post_mp: 1
optim:
  base_lr: 0.005
