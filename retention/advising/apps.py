from django.apps import AppConfig


class AdvisingConfig(AppConfig):
    name = "retention.advising"

    def ready(self) -> None:
        # Models cannot be imported while the app registry is loading this module.
        from retention.advising.services import retrain_adviser_on_new_exports
        from retention.records.models import exports_ready

        exports_ready.connect(retrain_adviser_on_new_exports)
