# Your own program, run on each structure and never through a shell. It answers with JSON, with
# lines of `name = value`, with a header and a row of CSV, or with one number.
_target_: fewsim.campaign.command.Command
command: ???  # 'python sim.py {input} {output}', or a list; without {output}, what it prints is read
folder: ${oc.select:dir,${oc.select:out,fewsim}.work}/simulations  # inputs, logs and results by id
target: ${oc.select:target,null}  # a result without this value is a failure
input_format: npy  # npy, txt, csv, json, h5 or mat
directory: .  # where the program runs; '{folder}' gives each id its own
timeout: 86400  # seconds for one attempt
retries: 1  # further attempts after a failure
workers: null  # programs at once; null is one for each core, or 50 on SLURM
launcher: local  # or slurm: job arrays, which go on while fewsim is away
slurm: {}  # options of submitit's SlurmExecutor, such as +oracle.slurm.partition=cpu
