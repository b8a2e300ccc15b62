from casetwin.service import Service


def sweep(service: Service) -> None:
    pass
