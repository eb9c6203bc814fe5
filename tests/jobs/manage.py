"""The `retention` command with this package installed as an app, so that workers discover its tasks."""

from retention import settings
from retention.cli import main

if __name__ == "__main__":
    settings.INSTALLED_APPS.append("tests.jobs")
    main()
