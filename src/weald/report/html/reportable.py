"""A result that has a report."""

import os

from weald.report.html.blocks import Page


class Reportable:
    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report, as one HTML file that needs no network.

        Parameters
        ----------
        path : path
            The file to write.
        """
        from weald.report.html.render import write_page

        write_page(self._page(), path)

    def _repr_html_(self) -> str:
        from weald.report.html.render import fragment

        return fragment(self._page())

    def _page(self) -> Page:
        raise NotImplementedError
