"""`python -m hostler`."""

from hostler.main import main

if __name__ == "__main__":
    main()
