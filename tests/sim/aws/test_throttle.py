from tests.sim.aws.bench import (
    on_bench,
    refused,
)


def put(b, name, value="v", **extra):
    return b.ssm.put_parameter(Name=name, Value=value, Type="SecureString", **extra)


@on_bench
async def test_put_parameter_allows_three_calls_a_second(b):
    for second in range(2):
        for n in range(3):
            put(b, f"/p/{second}/{n}")
        with refused("ThrottlingException"):
            put(b, "/p/extra")
        await b.settle(1)
    assert (b.aws.calls["PutParameter"], b.aws.throttles) == (8, {"PutParameter": 2})


@on_bench
async def test_launches_draw_on_a_bucket_of_instances_even_in_a_stockout(b):
    b.template()
    b.aws.faults.stockouts.add(("*", "*", "*"))
    b.fleet(1000)
    await b.settle(5)
    with refused("RequestLimitExceeded"):
        b.fleet(11)
    assert len(b.fleet(10)["Errors"]) == 1


@on_bench
async def test_delete_parameter_allows_three_calls_a_second(b):
    for number in range(4):
        b.aws.plant_parameter(f"/p/{number}")
    for number in range(3):
        b.ssm.delete_parameter(Name=f"/p/{number}")
    with refused("ThrottlingException"):
        b.ssm.delete_parameters(Names=["/p/3"])
    await b.settle(1 / 3)
    b.ssm.delete_parameter(Name="/p/3")
