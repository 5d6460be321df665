"""Books in the forms that people have them in."""

from urllib.parse import quote

from tests.sources.files import zip_bytes


def gutenberg(body):
    return (
        "The Project Gutenberg eBook of Late\n\nAnyone may copy this book.\n\n"
        f"*** START OF THE PROJECT GUTENBERG EBOOK LATE, OR\nTHE LAMP ***\n{body}\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK LATE ***\n\nA long licence follows here.\n"
    )


def epub_bytes(pages, *, aside=(), encrypted=()):
    items = [
        f'<item id="p{n}" href="{quote(page)}" media-type="application/xhtml+xml"/>' for n, page in enumerate(pages)
    ]
    spine = [f'<itemref idref="p{n}" linear="{"no" if page in aside else "yes"}"/>' for n, page in enumerate(pages)]
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:c"><rootfiles><rootfile full-path="OPS/a.opf"/></rootfiles>'
        "</container>",
        "OPS/a.opf": f'<package xmlns="urn:p"><manifest>{"".join(items[::-1])}</manifest>'
        f"<spine>{''.join(spine)}</spine></package>",
    }
    if encrypted:
        references = "".join(f'<CipherReference URI="OPS/{name}"/>' for name in encrypted)
        files["META-INF/encryption.xml"] = f"<encryption>{references}</encryption>"
    head = '<?xml version="1.0"?><!DOCTYPE html><html><head><title>Late</title><style>p {}</style></head>'
    return zip_bytes(files | {f"OPS/{name}": f"{head}<body>{page}</body></html>" for name, page in pages.items()})
