import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """Django's `makemessages`, with one catalogue per app. The `core` catalogue also covers the command line."""

    help = "Updates each named app's Spanish catalogue from its code and its folder under templates/."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)  # type: ignore[arg-type]
        parser.add_argument("apps", nargs="*", default=settings.OWN_APPS)

    def handle(self, *args: Any, **options: Any) -> None:
        options |= {"locale": ["es"], "no_location": True, "no_obsolete": True, "no_wrap": True}
        self.msgmerge_options = [*self.msgmerge_options, "--no-fuzzy-matching"]
        for self.app in options["apps"]:
            os.chdir(settings.PACKAGE_DIR / self.app)
            Path("locale").mkdir(exist_ok=True)
            super().handle(*args, **options)

    def find_files(self, root: str) -> list[Any]:
        template_directory = settings.ASSETS_DIR / "templates"
        files = [*Path().rglob("*.py"), *(template_directory / self.app).rglob("*.*")]
        if self.app == "core":
            files += [*template_directory.glob("*.html"), *(settings.PACKAGE_DIR / "cli").glob("*.py")]
        locale_directory = str(Path("locale").resolve())
        return [self.translatable_file_class(str(file.parent), file.name, locale_directory) for file in sorted(files)]
