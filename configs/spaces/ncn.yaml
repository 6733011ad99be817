# Every setting of NCN but the cap on an update's edges. The first trial is its defaults.
model.type: [ncn]
ncn.lr: {low: 0.002, high: 0.03, log: true}
ncn.dim: [32, 64, 128]
ncn.hops: {low: 1, high: 6}
ncn.dropout: {low: 0.0, high: 0.8}
ncn.mask: {low: 0.1, high: 0.7}
