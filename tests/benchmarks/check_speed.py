"""Compares the CPU time of belfry.handlers.check with that of --list-tasks, on DebOps' layer/common.yml."""

import resource
import statistics
import sys

from corpus import open_corpus, parser

TARGET = 1.3


def cpu_seconds(corpus, args, sign):
    """User and system time of the whole process tree. `sign` is output that shows that the work was done."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = corpus.playbook(*args)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if sign not in run.stdout:
        sys.exit(f"the run failed:\n{run.stdout}{run.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    ratios = []
    with open_corpus(arguments) as corpus:
        playbook, inventory = corpus.debops / "layer/common.yml", corpus.scratch / "hosts.ini"
        inventory.write_text("[debops_all_hosts]\nhost\n")
        for _round in range(arguments.rounds):
            listing = cpu_seconds(corpus, ["-i", inventory, "--list-tasks", playbook], "TAGS:")
            args = ["-i", inventory, "belfry.handlers.check", "-e", f"belfry_playbook='{playbook}'"]
            checking = cpu_seconds(corpus, args, "Checked ")
            ratios.append(checking / listing)
            print(f"--list-tasks {listing:.1f} s, check {checking:.1f} s, ratio {ratios[-1]:.2f}", flush=True)
    print(f"median ratio {statistics.median(ratios):.2f}; the target is at most {TARGET}")
    sys.exit(statistics.median(ratios) > TARGET)


if __name__ == "__main__":
    main()
