from casetwin.service import Service


def expire(service: Service) -> None:
    pass
