_target_: lab.RowMeans
