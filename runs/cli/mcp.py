from argparse import ArgumentParser, Namespace

from runs.cli.options import add_site_options, site_from
from runs.client.mcp_server import server_for


def add_arguments(parser: ArgumentParser) -> None:
    add_site_options(parser)


def run(options: Namespace) -> None:
    server_for(site_from(options)).run("stdio")
