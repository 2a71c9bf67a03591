#!/usr/bin/env bash
# A one-node SLURM on loopback, for tests. It needs root, and Debian's slurm-wlm and munge.
#
#   slurm.sh start FOLDER CONTROLLER_PORT NODE_PORT
#   export SLURM_CONF=FOLDER/slurm.conf PATH=FOLDER/bin:$PATH
#   slurm.sh stop FOLDER
#
# All of its state is in FOLDER, so several can run side by side.
set -euo pipefail
state=$(realpath "$2")
export SLURM_CONF=$state/slurm.conf

start() {
    mkdir -p "$state"/{bin,controller,node}
    cat >"$SLURM_CONF" <<END
ClusterName=fewsim
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$1
SlurmdPort=$2
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=5
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
JobRequeue=0
GresTypes=gpu
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000 Gres=gpu:1
PartitionName=batch Nodes=localhost Default=YES
PartitionName=urgent Nodes=localhost PriorityTier=2
END
    echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"
    echo Name=gpu File=/dev/null >"$state/gres.conf"  # a GPU in name only

    # There is no accounting database, so submitit's question to sacct is answered from the queue.
    cat >"$state/bin/sacct" <<'END'
#!/bin/sh
echo 'JobID|State|NodeList'
exec squeue --noheader --array --states=all --format='%i|%T|%N'
END
    chmod +x "$state/bin/sacct"

    mungekey --create --keyfile="$state/munge.key"
    munged --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
        --pid-file="$state/munged.pid" --log-file="$state/munged.log" \
        --seed-file="$state/munged.seed"
    # The daemons and srun listen on the address of the host's name, so they get their own name.
    unshare --uts sh -ec 'hostname localhost; slurmctld; slurmd'
    for _ in $(seq 120); do
        [[ $(sinfo --noheader --partition=batch --format=%T) == idle ]] && return
        sleep 0.5
    done
    tail "$state"/*.log
    return 1
}

stop() {
    scancel --me --signal=KILL --full || true
    for _ in $(seq 60); do
        [[ -z $(squeue --noheader) ]] && break
        sleep 0.5
    done
    for daemon in slurmd slurmctld munged; do
        [[ -f $state/$daemon.pid ]] && kill "$(<"$state/$daemon.pid")" || true
    done
}

case $1 in
start) start "$3" "$4" ;;
stop) stop ;;
*) exit 2 ;;
esac
