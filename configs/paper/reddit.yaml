# The paper's sizes, with reddit left out. The graphs download on first use.
tensorboard_agg: False
dataset:
  format: domains
  dir: datasets
  task: link_pred
  node_encoder: True
  node_encoder_name: mdgram_transform
domains:
  sources: academic+product+yelp
  target: reddit
  split: published
train:
  mode: meta
  eval_period: 5
  ckpt_period: 1
model:
  type: mdgram
  loss_fun: mdgram_link
gnn:
  layer_type: mdgram_gatedconv
  dim_inner: 32
optim:
  base_lr: 0.005
  scheduler: none
  max_epoch: 50
mdgram:
  dim: 256
  episode_edges: 4096
  num_node_vectors: 2000
  num_edge_vectors: 4000
  critic_width: 512 # the critic is that of the authors' program
  critic_layers: 3
  critic_clip: 0.01
  critic_steps: 20
  critic_bfloat16: True
