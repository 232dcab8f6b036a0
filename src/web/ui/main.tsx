import './styles/theme.css';
import './styles/base.css';
import './styles/shell.css';
import './components/components.css';
import { render } from 'preact';
import { LocationProvider, Route, Router } from 'preact-iso/router';
import { PageHeader } from './components/layout.tsx';
import { ConsolePage } from './pages/console/page.tsx';
import { DeploymentPage } from './pages/deployment/page.tsx';
import { HistoryPage } from './pages/history/page.tsx';
import { OverviewPage } from './pages/overview/page.tsx';
import { RunPage } from './pages/run/page.tsx';
import { Shell } from './shell.tsx';
import { applyTheme } from './theme.tsx';

const NotFoundPage = () => (
  <PageHeader title="There is no such page">
    Check the address, or start from the <a href="/">overview</a>.
  </PageHeader>
);

// The keys keep one run's or deployment's state, such as an open dialog, off the next one's page.
const RunRoute = ({ id = '' }: { id?: string }) => <RunPage key={id} id={id} />;
const DeploymentRoute = ({ name = '' }: { name?: string }) => <DeploymentPage key={name} name={name} />;

const App = () => (
  <LocationProvider scope={/^\/(?!api\/)/}>
    <Shell>
      <Router>
        <Route path="/" component={OverviewPage} />
        <Route path="/runs/:id" component={RunRoute} />
        <Route path="/deployments/:name" component={DeploymentRoute} />
        <Route path="/history" component={HistoryPage} />
        <Route path="/console" component={ConsolePage} />
        <Route default component={NotFoundPage} />
      </Router>
    </Shell>
  </LocationProvider>
);

applyTheme();
render(<App />, document.getElementById('app') ?? document.body);
