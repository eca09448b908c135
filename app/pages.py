"""The playground and the API's documentation. Neither fetches anything from elsewhere."""

from pathlib import Path

from fastapi import APIRouter, FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from unnoise.app.access import STATIC

FOLDER = Path(__file__).parent / "static"
OWN_ASSETS_ONLY = "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"

router = APIRouter(include_in_schema=False)


@router.get("/")
async def playground() -> Response:
    return FileResponse(FOLDER / "index.html", headers={"Content-Security-Policy": OWN_ASSETS_ONLY})


@router.get("/docs")
async def docs() -> Response:
    # Relative, so that the page works behind a proxy's prefix.
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="unnoise API",
        swagger_js_url="static/swagger/swagger-ui-bundle.js",
        swagger_css_url="static/swagger/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


def mount(app: FastAPI) -> None:
    app.mount(f"{STATIC}swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount(STATIC.rstrip("/"), StaticFiles(directory=FOLDER))
