"""Telling the reaper which workspaces are on this disk, so that it finds those that no Work owns."""

import uuid

from workcore.adapters.runner.station import Station
from workcore.contracts.envelope import Address, new_event
from workcore.contracts.events.life import WorkspaceFound
from workcore.providers.workspace import Place
from workcore.runtime.bus import Bus

INVENTORY_SECONDS = 3600


class Inventory:
    """Only what the workspace provider has a record of is listed. No folder is judged by its name."""

    def __init__(self, station: Station, bus: Bus, space: str) -> None:
        self._station, self._bus, self._space = station, bus, space
        self.told: set[Place] = set()

    async def take(self) -> None:
        station, about = self._station, Address(space=self._space)
        here = set(await station.run(station.workspaces.existing))
        found = [
            WorkspaceFound(runner=station.name, work=str(place.work), project=place.project)
            for place in here - self.told
        ]
        source = f"runner/{station.name}"
        await self._bus.publish(
            *(new_event(each, about, service=source, key=uuid.uuid4().hex) for each in found)
        )
        self.told = here
