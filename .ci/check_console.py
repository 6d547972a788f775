"""Start the installed `genlore ui`, and fetch its home page and every static file that the page names."""

import re
import subprocess
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

with subprocess.Popen(["genlore", "ui", "--no-browser"], stdout=subprocess.PIPE, text=True) as console:
    try:
        url = console.stdout.readline().strip()
        opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        page = opener.open(url).read().decode()
        paths = set(re.findall(r'"(/(?:static|_nicegui)/[^"]+\.(?:css|m?js))"', page))
        assert "/static/console.css" in paths, paths
        for path in paths:
            assert opener.open(urljoin(url, path)).read(), path
    finally:
        console.terminate()
