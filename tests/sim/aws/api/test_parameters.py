from tests.sim.aws.bench import (
    on_bench,
    pairs,
    refused,
)


def put(b, name, value="v", **extra):
    return b.ssm.put_parameter(Name=name, Value=value, Type="SecureString", **extra)


@on_bench(api_limits=False)
async def test_parameter_store_keeps_its_rules(b):
    put(b, "/p/a", "v" * 4096)
    assert b.ssm.get_parameter(Name="/p/a")["Parameter"]["Value"] != "v" * 4096
    with refused("ParameterAlreadyExists"):
        put(b, "/p/a")
    for name, extra in (
        ("/p/b", {"value": "v" * 4097}),
        ("/aws/b", {}),
        ("/p/a", {"Overwrite": True, "Tags": pairs({"k": "v"})}),
    ):
        with refused("ValidationException"):
            put(b, name, **extra)
    with refused("ValidationException"):
        b.ssm.delete_parameters(Names=[f"/p/{n}" for n in range(11)])
    reply = b.ssm.delete_parameters(Names=["/p/a", "/p/b"])
    assert (reply["DeletedParameters"], reply["InvalidParameters"]) == (["/p/a"], ["/p/b"])
    with refused("TooManyUpdates"):
        put(b, "/p/a")
    await b.settle(31)
    put(b, "/p/a")
    for n in range(9999):
        b.aws.plant_parameter(f"/other/{n}")
    with refused("ParameterLimitExceeded"):
        put(b, "/p/c")


@on_bench
async def test_parameters_are_listed_by_path_in_pages(b):
    ours = [f"/hostler/ci/i-{n:02}/t" for n in range(25)]
    for name in (*ours, "/hostler/ci2/i-0/t"):
        b.aws.plant_parameter(name)
    for option, names in (("Recursive", ours), ("OneLevel", [])):
        pages = b.ssm.get_paginator("describe_parameters").paginate(
            ParameterFilters=[{"Key": "Path", "Option": option, "Values": ["/hostler/ci"]}]
        )
        assert list(pages.search("Parameters[].Name")) == names
