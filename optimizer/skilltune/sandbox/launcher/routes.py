"""The addresses that confined code may dial, each with the address on the host that it leads to."""

Endpoint = tuple[str, int]
Routes = dict[Endpoint, Endpoint]

_MARK = "="


def as_arguments(routes: Routes) -> list[str]:
    return [_MARK + " ".join(map(str, (*inside, *outside))) for inside, outside in routes.items()]


def from_arguments(arguments: list[str]) -> Routes:
    fields = (argument.removeprefix(_MARK).split() for argument in arguments if argument.startswith(_MARK))
    return {(host, int(port)): (to_host, int(to_port)) for host, port, to_host, to_port in fields}
