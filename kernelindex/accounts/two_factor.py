from allauth.mfa.apps import MFAConfig


class TwoFactorConfig(MFAConfig):  # type: ignore[misc]
    def ready(self) -> None:
        """Let a member with two-factor change their address. `AccountAdapter.clean_email` makes that safe."""
        from allauth.account.signals import _add_email
        from allauth.mfa.signals import on_add_email

        super().ready()
        _add_email.disconnect(on_add_email)
