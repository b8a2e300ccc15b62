from casetwin.service import Service


def prune(service: Service) -> None:
    pass
