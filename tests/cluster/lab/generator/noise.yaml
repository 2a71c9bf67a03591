_target_: lab.Noise
