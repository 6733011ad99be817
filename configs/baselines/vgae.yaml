# A VGAE trained on the target alone.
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
  type: vgae
  loss_fun: mdgram_link
gnn:
  layer_type: gcnconv
  dim_inner: 32
