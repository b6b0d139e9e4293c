"""An add-on that shortens the start of a crawler."""

from scrapy.settings import BaseSettings

_ENABLING_SETTINGS = {
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": "COOKIES_ENABLED",
        "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": "HTTPCACHE_ENABLED",
        "scrapy.downloadermiddlewares.retry.RetryMiddleware": "RETRY_ENABLED",
    },
    "EXTENSIONS_BASE": {
        "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
        "scrapy.extensions.telnet.TelnetConsole": "TELNETCONSOLE_ENABLED",
    },
}


class DisabledComponentsAddon:
    """Removes the components that their settings disable. Scrapy would import each, with its libraries."""

    def update_settings(self, settings: BaseSettings) -> None:
        for name, flags in _ENABLING_SETTINGS.items():
            disabled = {path for path, flag in flags.items() if not settings.getbool(flag)}
            enabled = {path: order for path, order in settings.getdict(name).items() if path not in disabled}
            settings.set(name, enabled, settings.getpriority(name) or 0)
