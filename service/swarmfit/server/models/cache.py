"""An in-memory cache of predictors, so that a prediction needs no database query.

Models are immutable, but a model can be deleted and an alias can be moved. A process calls `invalidate` after making
such a change, and detects other processes' changes through `refresh`.
"""

import threading

import numpy as np
from cachetools import LRUCache

from swarmfit.prediction.predictor import Predictor
from swarmfit.server.models import store
from swarmfit.server.models.records import ModelRecord
from swarmfit.server.storage.database import Database
from swarmfit.tables import TableLimits

MAX_CACHE_BYTES = 1_000_000_000
MAX_CACHED_REFERENCES = 2000


class PredictorCache:
    """A thread-safe LRU cache of predictors, looked up by reference: a model id or an alias.

    The most recently loaded predictor is cached even if it is larger than `max_bytes`.
    """

    def __init__(self, database: Database, limits: TableLimits, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._database = database
        self._limits = limits
        self._predictor_by_id: LRUCache[str, Predictor] = LRUCache(
            max_bytes, getsizeof=lambda predictor: min(predictor.nbytes, max_bytes)
        )
        self._id_by_reference: LRUCache[str, str] = LRUCache(MAX_CACHED_REFERENCES)
        self._invalidation_count = 0
        self._lock = threading.Lock()  # held only briefly, because the event loop acquires it
        self._load_lock = threading.Lock()  # so that concurrent requests for one large model load it once

    def get_cached(self, reference: str) -> Predictor | None:
        """Return the predictor if it is cached. This does no I/O, so the event loop may call it."""
        with self._lock:
            model_id = self._id_by_reference.get(reference, "")
            return self._predictor_by_id.get(model_id)

    def get(self, reference: str) -> Predictor:
        """Return the predictor, loading it from the database on a cache miss. This may block."""
        if predictor := self.get_cached(reference):
            return predictor
        with self._load_lock:
            initial_invalidation_count = self._invalidation_count
            with self._database.open_read_session() as session:
                record = store.find_model(session, reference)
                predictor = self._load_predictor(record)
            with self._lock:
                # After a concurrent invalidation, the record may already be stale.
                if self._invalidation_count == initial_invalidation_count:
                    self._id_by_reference[reference] = predictor.id
                    self._predictor_by_id[predictor.id] = predictor
        return predictor

    def invalidate(self, reference: str) -> None:
        """Evict `reference`. Call this after committing a change to what it resolves to."""
        with self._lock:
            self._invalidation_count += 1
            self._id_by_reference.pop(reference, None)
            self._predictor_by_id.pop(reference, None)

    def refresh(self) -> None:
        """Evict the models and aliases that other processes have deleted or moved."""
        with self._lock:
            cached_ids = {model_id: model_id for model_id in self._predictor_by_id} | dict(self._id_by_reference)
        if not cached_ids:
            return
        with self._database.open_read_session() as session:
            current_ids = store.resolve_references(session, list(cached_ids))
        for reference, model_id in cached_ids.items():
            if current_ids.get(reference) != model_id:
                self.invalidate(reference)

    def _load_predictor(self, record: ModelRecord) -> Predictor:
        """Return a warmed-up predictor for `record`, reusing one that is cached under another reference."""
        with self._lock:
            if cached_predictor := self._predictor_by_id.get(record.id):
                return cached_predictor
        predictor = Predictor(record.id, store.read_model(record), record.table_schema, self._limits)
        # Trigger JIT compilation and lazy initialization here, so that they do not block the event loop.
        warm_up_row = np.full((1, len(predictor.model.features)), np.nan)
        predictor.predict(warm_up_row)
        return predictor
