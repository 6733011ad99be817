# MD-Gram on four generated domains, so it needs no network. docs/config.md lists every key.
out_dir: results
accelerator: auto # cpu, cuda, or cuda if there is one
tensorboard_agg: False # lets PyG's own main.py finish without tensorboardX
dataset:
  format: domains
  dir: datasets # one folder a domain; the paper's four are downloaded here when named
  task: link_pred
  node_encoder: True
  node_encoder_name: mdgram_transform # phi, one for each graph
domains:
  sources: generated_citations+generated_friends+generated_places
  target: generated_purchases
  known: 0.2 # fraction of edges known
  split: random # or published
train:
  mode: meta # or standard, GraphGym's own train()
  eval_period: 5 # epochs between scores on the source domains
  ckpt_period: 1
model:
  type: mdgram
  loss_fun: mdgram_link
gnn:
  layer_type: mdgram_gatedconv # any registered layer; MD-Gram gates it
  layers_mp: 2
  layers_post_mp: 1 # only model.type gnn has these
  dim_inner: 32
optim: # the outer loop
  optimizer: adam
  base_lr: 0.005 # alpha 3
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 30
mdgram: # the ablations of Table 4
  graph_generalization: True
  domain_transformation: True
  gnn_enhancement: True
  edge_vectors: True
  preprocess: True
