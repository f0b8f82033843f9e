"""Follows the ConfigMap of prices."""

import logging
from collections.abc import Callable

from expander.core.config.price_list import read_price_list
from expander.core.model.snapshot import Snapshot
from expander.core.policy.prices import NO_PRICES, PriceList
from expander.core.syntax.problems import InputError
from expander.sources.snapshot_reader import SnapshotReader

log = logging.getLogger(__name__)


class PriceReader(SnapshotReader):
    def __init__(
        self, name: str, on_prices: Callable[[PriceList], None], on_mistake: Callable[[str], None]
    ) -> None:
        super().__init__("prices", most_waiting=1)
        self._name, self._on_prices, self._on_mistake = name, on_prices, on_mistake
        self._in_force = NO_PRICES

    def read(self, snapshot: Snapshot | None) -> None:
        try:
            if snapshot is None:
                raise InputError("it does not exist")
            prices = read_price_list(snapshot.data)
            if self._in_force.prices and not prices.prices:
                raise InputError("it is empty")
        except InputError as error:
            place = f", line {error.line} of prices" if error.line else ""
            then = (
                "The last good prices stay in force" if self._in_force.prices else "There are no live prices"
            )
            message = f"The prices in ConfigMap {self._name} cannot be used{place}: {str(error).rstrip('.')}. {then}."
            log.warning("%s", message)
            self._on_mistake(message)
            return
        log.info("read %d prices from ConfigMap %s", len(prices.prices), self._name)
        self._in_force = prices
        self._on_prices(prices)
