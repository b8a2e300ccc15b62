from casetwin.service import Service


def watch(service: Service) -> None:
    pass
