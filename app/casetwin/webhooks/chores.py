from casetwin.service import Service


def deliver(service: Service) -> None:
    pass
