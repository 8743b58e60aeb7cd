"""The pictures that a page shows, and which of them are only its decoration."""

from turbohtml import Element

from findry.extract.pages.links import LinkReader

_HOLDERS = "p, li, dt, dd, pre, h1, h2, h3, h4, h5, h6"


def read_pictures(body: Element, menus: list[Element], links: LinkReader) -> dict[str, bool]:
    """Return each picture's URL, and whether the page shows it as content."""
    pictures = {links.to_picture(each.attr("src")): False for menu in menus for each in menu.iter_elements("img")}
    for each in body.iter_elements("img"):
        url = links.to_picture(each.attr("src"))
        pictures[url] = pictures.get(url) or not _is_decoration(each, links)
    pictures.pop("", None)
    return pictures


def place_figures(body: Element, links: LinkReader) -> dict[Element, str]:
    """Move each picture that is content to the end of the block that holds it, and return its URL."""
    figures = {}
    for each in reversed(list(body.iter_elements("img"))):
        if (url := links.to_picture(each.attr("src"))) and not _is_decoration(each, links):
            if holder := each.closest("table") or each.closest(_HOLDERS):
                holder.insert_after(each.extract())
            figures[each] = url
    return figures


def _is_decoration(picture: Element, links: LinkReader) -> bool:
    """An empty `alt` is no sign, since converters write one for any screenshot that has no caption."""
    if picture.attr("role") in ("presentation", "none") or picture.attr("aria-hidden") == "true":
        return True
    # One that leads to another site is that site's logo or badge.
    link = picture.parent
    return isinstance(link, Element) and link.tag == "a" and links.leaves_the_site(link.attr("href"))
