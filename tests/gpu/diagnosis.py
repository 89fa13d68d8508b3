"""The facts against `clinfo --json`, in content and in speed. Changes nothing."""

import argparse
import json
import subprocess

from bench import facts_speed
from gpu.steps import check, module
from lab import clinfo
from lab.findings import codes, devices
from lab.host import ROOT


def main(arguments):
    argparse.ArgumentParser(prog="./run test-gpu diagnosis", description=__doc__).parse_args(arguments)
    facts = module("opencl_facts", programs=["clinfo"])["ansible_facts"]["opencl"]
    report = json.loads(subprocess.run(["clinfo", "--json"], capture_output=True, check=True).stdout)
    differences = clinfo.differences(facts, report)
    check(f"platforms and devices agree with clinfo {differences or ''}", not differences)
    gpu = next(device for device in devices(facts) if device["type"] == "gpu")
    print(json.dumps({"nvidia": facts["nvidia"], **gpu, "extensions": len(gpu["extensions"])}))
    check("a kernel ran on the GPU", gpu["kernel"] == "passed")
    check("it is the GPU on the bus", gpu["pci_address"] in [each["pci_address"] for each in facts["gpus"]])
    linked = subprocess.run(
        ["sh", "-c", "realpath $(ldd $(which clinfo) | grep -o '/.*libOpenCL\\S*')"],
        capture_output=True,
        text=True,
        check=True,
    )
    check("clinfo's loader is the one that ldd finds", facts["programs"][0]["loader"] == linked.stdout.strip())
    other = module("opencl_facts", user="nobody")["ansible_facts"]["opencl"]
    print("Findings:", *sorted(codes(facts)))
    check("user nobody gets the GPU too", gpu["uuid"] in [each["uuid"] for each in devices(other) if each["usable"]])
    share = facts_speed.compare(["-i", ROOT / "playbooks/localhost.ini"])
    check("the facts meet their target", share <= facts_speed.TARGET)
