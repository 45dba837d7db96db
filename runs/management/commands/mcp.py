from argparse import ArgumentParser
from typing import Any

from runs.management.user_side import UserSideCommand, add_site_options, site_from


class Command(UserSideCommand):
    help = "Runs an MCP server on standard input and output, through which an agent reads a site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_site_options(parser)

    def run(self, **options: Any) -> None:
        from runs.client.mcp_server import server_for  # noqa: PLC0415 - or `kernelindex help` would load the SDK

        server_for(site_from(options)).run("stdio")
