FROM python:3.14-slim-trixie

ENV UV_PYTHON_DOWNLOADS=never

RUN apt-get update \
    && apt-get install -y --no-install-recommends graphviz fonts-liberation \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home retention \
    && install -d -o retention /home/retention/.cache

WORKDIR /app
COPY .python-version pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-cache --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-cache --no-editable

ENV PATH="/app/.venv/bin:$PATH" LANG=C.UTF-8 PYTHONUNBUFFERED=1
USER retention
WORKDIR /home/retention
EXPOSE 8000
ENTRYPOINT ["retention"]
CMD ["serve", "--host", "0.0.0.0"]
