#!/usr/bin/env bash
# cluster.sh FOLDER: a Slurm of two nodes, which are both this machine, until standard input ends.
# It must be the first process of new namespaces. Nothing outside can then reach its ports, and
# when it ends the kernel ends every daemon and every job.
set -euo pipefail
folder=$1
((BASHPID == 1))
PATH=$PATH:/usr/sbin:/sbin

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, glibc takes it that there is no IPv4
mount -t tmpfs shared /dev/shm    # MPI names its files by host and job, which clusters share

cat >"$folder/slurm.conf" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/%n
TmpFS=$folder/%n
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/controller.log
SlurmdLogFile=$folder/%n.log
MailProg=/bin/true

# A requeued job waits until its last credential has expired, which takes two minutes by default.
AuthInfo=socket=$folder/munge.socket,cred_expire=5
SchedulerType=sched/builtin
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
MessageTimeout=60

# A node has two cores on any machine. Nothing holds a job to its share, so it must do that itself.
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU

PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port=6821 CPUs=2
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port=6822 CPUs=2
PartitionName=usual Nodes=ALL Default=YES
PartitionName=urgent Nodes=ALL PriorityTier=2
END
export SLURM_CONF=$folder/slurm.conf

mungekey --keyfile "$folder/munge.key" --create
munged --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
    --pid-file "$folder/munge.pid" --log-file "$folder/munge.log" --seed-file "$folder/munge.seed"
mkdir "$folder"/{state,one,two}
slurmctld
slurmd -N one
slurmd -N two

echo started
read -r || true
