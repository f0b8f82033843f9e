from expander.api import Context, Node, Option


def rack(node: Node) -> list[str]:
    return [node.labels["example.com/rack"]] if "example.com/rack" in node.labels else []


def emptiest_rack(options: list[Option], context: Context) -> list[Option]:
    def nodes_in_rack(option: Option) -> int | None:
        racks = rack(option.node) if option.node else []
        return len(context.nodes.by_index("rack", racks[0])) if racks else None

    return context.keep_lowest(options, nodes_in_rack, "rack's node count")
