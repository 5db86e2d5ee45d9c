"""A model's pool, through the use cases and with no server."""

from tagwright.readers import read_inline
from tagwright.runtime.jobs.training_data import pooled_rows
from tagwright.schemas.requests import IdOptions, RowsOptions
from tagwright.schemas.rows import RowFilter
from tagwright.schemas.scheme import LabelScheme
from tagwright.service import feedback, rows
from tagwright.service.intake import Received, find_destination
from tagwright.service.scheme import put_scheme
from tagwright.store.pool.reading import PoolReader
from tests.support.workers import operator


class Pool:
    def __init__(self, store, model="pool", **settings):
        self.store, self.model, self.call = store, model, operator(store, **settings)

    def add(self, options=None, **fields):
        dataset = read_inline(self._columns(), **fields, labels_required=False, empty_tags="none")
        received = Received(RowsOptions(**options or {}), dataset)
        return rows.add_rows(self.call, received, self.model)

    def judge(self, options=None, **fields):
        dataset = read_inline(self._columns(), **fields, empty_tags="none")
        return feedback.send_feedback(
            self.call, Received(IdOptions(**options or {}), dataset), self.model
        )

    def take_back(self, change):
        return rows.take_change_back(self.call, self.model, change)

    def put_scheme(self, **described):
        return put_scheme(self.call, self.model, LabelScheme.parse(described))

    def page(self, limit=1000, offset=0, **wanted):
        return rows.list_rows(self.call, self.model, RowFilter(**wanted), limit, offset)

    def labels(self, **wanted):
        page = self.page(**wanted)
        assert page.total == len(page.rows)
        return {row.id: sorted(row.labels) for row in page.rows}

    def snapshot(self):
        """What a retraining would read."""
        with self.store.database.read() as connection:
            return pooled_rows(PoolReader(connection, self.model), self._columns())

    def _columns(self):
        return find_destination(self.call, self.model).columns
